"""Named kernel instances, read from TOML files."""

from gencore.catalogue.instance import Instance
from gencore.catalogue.reader import find_instance, read_instances, select
from gencore.catalogue.sampling import cover
from gencore.catalogue.variant import OPTIONS, Variant

__all__ = ["OPTIONS", "Instance", "Variant", "cover", "find_instance", "read_instances", "select"]
