"""A FUSE pass-through that keeps the case of names and ignores it: BACKING MOUNTPOINT."""

import errno
import os
import sys

from fuse import FUSE, FuseOSError, Operations

_STATUS = ("st_atime", "st_ctime", "st_gid", "st_ino", "st_mode", "st_mtime", "st_nlink", "st_size", "st_uid")


class CaseInsensitive(Operations):
    use_ns = True

    def __init__(self, backing):
        self.backing = backing

    def real(self, path):
        found = self.backing
        for part in filter(None, path.split("/")):
            names = os.listdir(found) if os.path.isdir(found) else []
            found = os.path.join(found, next((name for name in names if name.lower() == part.lower()), part))
        return found

    def getattr(self, path, fh=None):
        status = os.lstat(self.real(path)) if fh is None else os.fstat(fh)
        return {key: getattr(status, f"{key}_ns" if key.endswith("time") else key) for key in _STATUS}

    def rename(self, old, new):
        source, existing = self.real(old), self.real(new)
        os.rename(source, existing)
        os.rename(existing, os.path.join(os.path.dirname(existing), os.path.basename(new)))

    def access(self, path, amode):
        if not os.access(self.real(path), amode):
            raise FuseOSError(errno.EACCES)

    def readdir(self, path, fh):
        return [".", "..", *os.listdir(self.real(path))]

    def create(self, path, mode, fi=None):
        return os.open(self.real(path), os.O_RDWR | os.O_CREAT, mode)

    def open(self, path, flags):
        return os.open(self.real(path), flags)

    def read(self, path, size, offset, fh):
        return os.pread(fh, size, offset)

    def write(self, path, data, offset, fh):
        return os.pwrite(fh, data, offset)

    def release(self, path, fh):
        os.close(fh)

    def truncate(self, path, length, fh=None):
        os.truncate(self.real(path), length)

    def utimens(self, path, times=None):
        os.utime(self.real(path), follow_symlinks=False)

    def symlink(self, name, target):
        os.symlink(target, self.real(name))

    def link(self, name, target):
        os.link(self.real(target), self.real(name))


def _passed_through(name):
    return lambda self, path, *arguments: getattr(os, name)(self.real(path), *arguments)


for _name in ("chmod", "chown", "mkdir", "readlink", "rmdir", "unlink"):
    setattr(CaseInsensitive, _name, _passed_through(_name))

if __name__ == "__main__":
    # Nothing may be cached, since the kernel does not know that two spellings are one file.
    uncached = {"entry_timeout": 0, "attr_timeout": 0, "negative_timeout": 0}
    FUSE(CaseInsensitive(sys.argv[1]), sys.argv[2], foreground=True, nothreads=True, use_ino=True, **uncached)
