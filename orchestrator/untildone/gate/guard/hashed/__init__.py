"""Hold by hash the guarded and locked files that no checkpoint can hold.

These are files behind a symbolic link, over the size limit, or in an ignored repository or build
folder. With no copy, a change can be neither undone nor set aside for a rerun, so it is refused.

    search    which files these are, and what cannot be held even so
    digests   their hashes, cached by size, inode and change time
    changes   what changed and who changed it, remembered from run to run
"""
