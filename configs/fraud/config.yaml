# Synthetic card payments. The best model overall is broken in one small region, so a gate fails and the run exits 3.
title: Card fraud, week ${WEEK:-51} (synthetic data)
datasets:
  validation: validation.parquet
  holdout: holdout.parquet
label: is_fraud
models:
  champion: {score: p_champion}
  challenger_a: {score: p_challenger_a}
  challenger_b: {score: p_challenger_b}
baseline: champion
tune_on: validation
costs: {false_positive: 5, false_negative: 120, currency: "€"}
segments:
  - region
  - channel
  - {column: amount, bins: [50, 500]}
discover: [region, channel, device, amount]
gates:
  - {metric: recall, min: 0.6}
  - {metric: roc_auc, no_worse_than: baseline, margin: 0.01, segments: all}
  - {metric: false_positive_rate, max_gap: 0.1, segments: [region]}
report: {positive_name: fraud, negative_name: legit, rows_name: payments}
