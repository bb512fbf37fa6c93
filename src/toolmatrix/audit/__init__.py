"""Audit a gateway from both sides: we are its client, and our simulator is its upstream."""

from .running import audit_gateway
from .setup import UPSTREAM_PORT, audit_config
from .summary import audit_findings

__all__ = ["UPSTREAM_PORT", "audit_config", "audit_findings", "audit_gateway"]
