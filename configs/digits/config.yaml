# Real multiclass data: cross-validated predictions on the handwritten digits that ship in scikit-learn
# (E. Alpaydin and C. Kaynak, UCI Machine Learning Repository).
title: Reading handwritten digits
datasets:
  cross_validation: predictions.csv.gz
label: digit
models:
  logistic: {scores: "logistic_{class}"}
  forest: {scores: "forest_{class}"}
  naive_bayes: {prediction: bayes}
baseline: logistic
segments:
  - {column: ink, quantiles: 3}
report: {rows_name: images}
