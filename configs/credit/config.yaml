# Synthetic card applications. docs/validation.md walks through this file.
title: Validation of the card PD model (synthetic data)
datasets:
  train: {path: applications.csv.gz, where: {sample: train}}
  test: {path: applications.csv.gz, where: {sample: test}}
  out_of_time: {path: applications.csv.gz, where: {sample: oot}}
reference: {dataset: train}
label: defaulted
models:
  scorecard:
    score: points
    lower_is_positive: true
    threshold: 530
    bands: {quantiles: 10}
  candidate:
    score: pd
    threshold: 0.19
    bands: {column: grade, order: &grades [AA, A, BB, B, CC, C, D]}
baseline: scorecard
primary_metric: gini
metrics: [observed_expected_ratio]
segments:
  - {column: sex, compare_to: M}
  - {column: age, bins: [25, 60], compare_to: "[25, 60)"}
  - {column: grade, order: *grades}
gates:
  - {metric: gini, min: 0.5, strictness: strict, models: candidate}
  - {metric: gini, no_worse_than: baseline}
  - {metric: psi, max: 0.1, segments: all}
  - {metric: pass_rate, min_ratio: 0.8, segments: [sex, age]}
report:
  focus: candidate
  positive_name: default
  negative_name: repaid
  rows_name: applications
  details: {Model: Card PD, Version: "2.0", Owner: Retail credit risk, Outcome: Default within 12 months}
  notes: opinion.md
  sections: [summary, notes, datasets, advice, metrics, curves, bands, calibration, monitoring, swaps, confusion,
    thresholds, explorer, ratios, segments, gates, signatures, appendix]
  signatures: [Model owner, Validator, Chair of the model risk committee]
