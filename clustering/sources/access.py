"""What an import may read, and how much."""

from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from pathlib import Path
from typing import Self

from clustering.errors import SourceError

EVERY_NETWORK = (ip_network("0.0.0.0/0"), ip_network("::/0"))
NAT64 = ip_network("64:ff9b::/96")
NO_LIMIT = 2**62


@dataclass(frozen=True)
class Access:
    """By default, public web addresses only. For `roots` and `prefixes`, None allows all."""

    roots: tuple[Path, ...] | None = ()
    hidden: tuple[Path, ...] = ()
    """Folders that are refused even under a root."""
    prefixes: tuple[str, ...] | None = ()
    """Of s3:// and hdfs:// addresses, which are read with this process's credentials."""
    private_networks: tuple[IPv4Network | IPv6Network, ...] = ()
    most_download_bytes: int = NO_LIMIT
    most_unpacked_bytes: int = NO_LIMIT

    @classmethod
    def unrestricted(cls) -> Self:
        """For users who act with their own rights, in a shell or a notebook."""
        return cls(roots=None, prefixes=None, private_networks=EVERY_NETWORK)

    def allows_path(self, path: Path) -> bool:
        """Judged by where links and `..` lead. Dot files below a root, which often hold secrets, are refused."""
        if self.roots is None:
            return True
        try:
            real = path.resolve()
        except (OSError, RuntimeError, ValueError):
            return False
        if any(real.is_relative_to(folder.resolve()) for folder in self.hidden):
            return False
        below = [real.relative_to(root) for root in map(Path.resolve, self.roots) if real.is_relative_to(root)]
        return any(not any(part.startswith(".") for part in rest.parts) for rest in below)

    def check_path(self, path: Path, shown_as: str) -> None:
        if not self.allows_path(path):
            allowed = ", ".join(map(str, self.roots or ())) or "none"
            raise SourceError(f"'{shown_as}' is outside what this server may read. Allowed folders: {allowed}.")

    def check_prefix(self, address: str) -> None:
        if self.prefixes is None:
            return
        is_listed = any(f"{address}/".startswith(prefix.rstrip("/") + "/") for prefix in self.prefixes)
        if not is_listed or ".." in address.split("/"):
            allowed = ", ".join(self.prefixes) or "none"
            raise SourceError(f"'{address}' is outside what this server may read. Allowed prefixes: {allowed}.")

    def allows_host(self, number: str) -> bool:
        address = ip_address(number)
        if isinstance(address, IPv6Address):
            # An IPv6 address can wrap an IPv4 one.
            translated = ip_address(address.packed[-4:]) if address in NAT64 else None
            address = address.ipv4_mapped or address.sixtofour or translated or address
        is_public = address.is_global and not address.is_multicast
        return is_public or any(address in network for network in self.private_networks)


def size_text(n_bytes: int) -> str:
    return f"{n_bytes / 1e9:,.3g} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:,.3g} MB"
