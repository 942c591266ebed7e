"""From derivatives to variances, and from variances to intervals and paired tests."""
