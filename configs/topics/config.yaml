# Synthetic multilabel data: each support ticket is about any number of topics.
title: Tagging support tickets (synthetic data)
task: multilabel
datasets:
  test: tickets.csv.gz
label: topics
models:
  small: {scores: "small_{class}"}
  large: {scores: "large_{class}"}
baseline: small
class_thresholds:
  privacy: {min_recall: 0.9}
segments: [language]
report: {rows_name: tickets}
