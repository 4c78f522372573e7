"""Verify C2PA Content Credentials offline."""

import json
import os
from functools import cache
from pathlib import Path
from typing import Any

import c2pa

from m2f2.errors import ModelError, summarize_exception

TRUST_LIST_VARIABLE = "M2F2_C2PA_TRUST_LIST"
_STATES = {"Trusted": "trusted", "Valid": "valid"}
_UNTRUSTED_CODE = "signingCredential.untrusted"  # already expressed by the state `valid`


@cache
def _build_settings(trust_list_path: str | None) -> dict[str, Any]:
    # Without these two settings, the library may contact an address that the file names.
    settings: dict[str, Any] = {"verify": {"remote_manifest_fetch": False, "ocsp_fetch": False}}
    if trust_list_path:
        try:
            settings["trust"] = {"trust_anchors": Path(trust_list_path).read_text(encoding="utf-8")}
            c2pa.Context.from_dict(settings).close()
        except (OSError, ValueError, c2pa.C2paError) as error:
            raise ModelError(
                f"{TRUST_LIST_VARIABLE}={trust_list_path} is not a PEM file: {summarize_exception(error)}"
            ) from error
    return settings


def read_credentials(path: Path) -> dict[str, Any]:
    """Return `state`, and an embedded manifest's `signer`, `problems`, `software`, `created` and `source_types`."""
    with (
        c2pa.Context.from_dict(_build_settings(os.environ.get(TRUST_LIST_VARIABLE))) as context,
        path.open("rb") as file,
    ):
        try:
            with c2pa.Reader(None, file, context=context) as reader:
                store = json.loads(reader.json())
        except (c2pa.C2paError.ManifestNotFound, c2pa.C2paError.NotSupported):
            return {"state": "none"}
        except c2pa.C2paError as error:
            if str(error).startswith("Remote"):
                return {"state": "remote"}
            file.seek(0)
            # The library also raises for a malformed container that has no manifest.
            has_manifest = any(b"c2pa" in chunk for chunk in iter(lambda: file.read(2**24), b""))
            return {"state": "invalid", "problems": [summarize_exception(error)]} if has_manifest else {"state": "none"}
    manifest = store["manifests"].get(store.get("active_manifest"), {})
    signature = manifest.get("signature_info", {})
    agents = [
        *_find_values(manifest, "softwareAgent"),
        *manifest.get("claim_generator_info", []),
        manifest.get("claim_generator"),
    ]
    return {
        "state": _STATES.get(store.get("validation_state"), "invalid"),
        "signer": signature.get("issuer") or signature.get("common_name"),
        "problems": [
            status["code"] for status in store.get("validation_status", []) if status["code"] != _UNTRUSTED_CODE
        ],
        "software": next((agent.get("name") if isinstance(agent, dict) else agent for agent in agents if agent), None),
        "created": signature.get("time"),
        "source_types": [
            str(value) for value in _find_values(store["manifests"], "digitalSourceType")
        ],  # includes ingredients
    }


def _find_values(node: Any, key: str) -> list[Any]:
    if isinstance(node, dict):
        return ([node[key]] if key in node else []) + _find_values(list(node.values()), key)
    return [value for child in node for value in _find_values(child, key)] if isinstance(node, list) else []
