"""Print a ``--cudnn`` option for each version given (9.1, or ``newest``), or for each fetched release."""

import sys

from tools.fetch_cudnn import DOWNLOADS


def main(versions: list[str]) -> None:
    usable = {download.version: download.root for download in DOWNLOADS if (download.root / "lib").exists()}
    for wanted in versions or usable:
        fitting = [
            root for version, root in usable.items() if wanted == "newest" or f"{version}.".startswith(f"{wanted}.")
        ]
        if not fitting:
            sys.exit(f"{wanted} is not among {', '.join(usable)}. Run tools/test --all to fetch more.")
        print(f"--cudnn={fitting[-1]}")


if __name__ == "__main__":
    main(sys.argv[1:])
