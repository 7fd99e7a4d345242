---
# The programs of apps/ to install beside fio, reads and the libraries: all, or a list.
hitchhike_applications: all

# What runs need of the distribution. Add bpftrace for tracing.
# Not mdadm: installing it has udev assemble whatever old arrays the drives hold.
hitchhike_packages: [e2fsprogs, xfsprogs, util-linux, dmsetup]
