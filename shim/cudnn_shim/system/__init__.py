"""All that depends on the operating system: file names, the dynamic loader, this process, and the binary format."""
