# Real data: who will see a doctor ten times or more in a year?
# The rows are a held-out half of the RAND Health Insurance Experiment extract (RAND Corporation; public domain,
# as shipped in statsmodels). A person can appear in several years, and so in both halves, which flatters the trees.
title: Predicting frequent doctor visits
datasets:
  holdout: predictions.csv
label: high_use
models:
  logistic: {score: p_logistic}
  boosting: {score: p_boosting}
  forest: {score: p_forest}
baseline: logistic
segments:
  - health
  - plan
  - {column: disease_index, bins: [10, 20]}
report: {positive_name: high-use, negative_name: ordinary, rows_name: patient-years}
