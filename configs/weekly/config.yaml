# Synthetic card payments, one week at a time. `python configs/weekly/play.py` runs ten weeks in turn.
title: Card fraud monitor (synthetic data)
datasets:
  week: {path: payments.parquet, where: {week: "${WEEK:-2026-W01}"}}
label: is_fraud
models:
  fraud_model: {score: p_fraud}
on_missing: {label: pending}
history: history
reference: {run: 2026-W01}
threshold: reference
segments: [channel, region]
gates:
  - {metric: roc_auc, no_worse_than: reference, margin: 0.02, segments: [channel]}
  - {metric: recall, min: 0.4, severity: warn}
  - {metric: psi, max: 0.1, segments: all, severity: warn}
report: {positive_name: fraud, negative_name: legit, rows_name: payments}
