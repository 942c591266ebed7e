"""A Delta table, at one version for the whole run, though it may be written to meanwhile."""

from dataclasses import replace

import polars as pl

from evalreport.data.read.table import Table
from evalreport.data.read.typed import scanned
from evalreport.errors import EvalReportError, InputError, missing_extra
from evalreport.predictions import Fingerprint
from evalreport.storage import Store
from evalreport.storage.bucket import is_outage


def open_delta(path: str, store: Store) -> Table:
    try:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise missing_extra("Reading a Delta table", "delta") from None
    address, options = store.address(path), store.scan_options()
    keys = options["credential_provider"]()[0] if options["credential_provider"] else {}
    try:
        table = DeltaTable(address, storage_options=options.get("storage_options", {}) | keys or None)
        # Without the version, a Dask worker would open the latest.
        scan = pl.scan_delta(address, version=table.version(), **options)
        fingerprint = Fingerprint(path, None, f"delta:{table.metadata().id}@{table.version()}")
        return replace(scanned(path, scan), fingerprint=lambda: fingerprint)
    except (DeltaError, OSError, pl.exceptions.PolarsError) as error:
        cause = str(error).strip().splitlines()[0]
        if is_outage(error):
            raise EvalReportError(f"Cannot reach the Delta table {path}: {cause}. Try again later.") from None
        raise InputError(f"Cannot read the Delta table {path}: {cause}. Check its path.") from None
