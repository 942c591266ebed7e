"""S3's settings and keys, found as the AWS command line finds them: options, variables, a profile, SSO or a role."""

import os
import time
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any

from evalreport.errors import EvalReportError, InputError, missing_extra

RENEW_SECONDS = 300  # well within the time that boto3 leaves on a temporary key
Options = tuple[tuple[str, str], ...]
_FOR_BOTO3 = {
    "profile": "profile_name",
    "access_key_id": "aws_access_key_id",
    "secret_access_key": "aws_secret_access_key",
    "session_token": "aws_session_token",
    "token": "aws_session_token",
}


@dataclass(frozen=True)
class Credentials:
    """Only says where the keys come from, so a Dask worker finds and renews its own."""

    options: Options

    def __call__(self) -> tuple[dict[str, str], int]:
        """For Polars, which left to itself may add the session token of another profile."""
        keys = _session(self.options).get_credentials().get_frozen_credentials()
        found = {"aws_access_key_id": keys.access_key, "aws_secret_access_key": keys.secret_key}
        return found | ({"aws_session_token": keys.token} if keys.token else {}), int(time.time()) + RENEW_SECONDS

    def for_obstore(self) -> Any:
        from obstore.auth.boto3 import Boto3CredentialProvider

        provider = Boto3CredentialProvider(_session(self.options), ttl=timedelta(seconds=2 * RENEW_SECONDS))
        provider.config = {}  # the region is among the settings
        return provider


def s3_access(options: Options) -> tuple[dict[str, str], Credentials | None]:
    """The store's settings, and its keys unless the options say that the client is to do without or get its own."""
    settings = {key: value for key, value in options if key.removeprefix("aws_") not in _FOR_BOTO3}
    given, profile, variables = _unprefixed(options), _profile(options), os.environ
    defaults = {
        "endpoint": variables.get("AWS_ENDPOINT_URL_S3")
        or variables.get("AWS_ENDPOINT_URL")
        or profile.get("endpoint_url"),
        "region": variables.get("AWS_REGION") or variables.get("AWS_DEFAULT_REGION") or profile.get("region"),
    }
    for name, value in defaults.items():
        if value and not any(name in key for key in given):
            settings[f"aws_{name}"] = value
    is_public = given.get("skip_signature", variables.get("AWS_SKIP_SIGNATURE", "")).lower() in ("true", "1")
    if is_public or any(key.startswith(("web_identity", "container_")) for key in given):
        return settings, None
    _check_keys(options)
    return settings, Credentials(options)


def _unprefixed(options: Options) -> dict[str, str]:
    return {key.removeprefix("aws_"): value for key, value in options}


@cache
def _session(options: Options) -> Any:
    try:
        import boto3
    except ImportError:
        raise missing_extra("An address in s3://", "s3") from None
    given = _unprefixed(options)
    return boto3.Session(**{name: given[key] for key, name in _FOR_BOTO3.items() if key in given})


def _profile(options: Options) -> dict[str, str]:
    try:
        return dict(_session(options)._session.get_scoped_config())
    except EvalReportError:
        raise
    except Exception as error:
        raise InputError(f"Cannot use the AWS profile: {error}. Check AWS_PROFILE or storage_options.") from None


def _check_keys(options: Options) -> None:
    from botocore.exceptions import BotoCoreError, ClientError, ConnectionError, HTTPClientError

    try:
        if _session(options).get_credentials() is None:
            raise InputError(
                "No AWS credentials were found. Set AWS_PROFILE or the keys, or for a public bucket "
                "storage_options: {skip_signature: true}."
            )
        Credentials(options)()
    except (ConnectionError, HTTPClientError) as error:
        raise EvalReportError(f"Cannot get AWS credentials: {error}. Try again later.") from None
    except (BotoCoreError, ClientError) as error:
        raise InputError(f"Cannot get AWS credentials: {error}. For SSO, run `aws sso login`.") from None
