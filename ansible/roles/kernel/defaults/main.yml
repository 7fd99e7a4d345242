---
# Paths are on the controller, and relative to the inventory.

# Options on top of kernel/configs/server.config, such as {HZ_1000: y}.
hitchhike_kernel_config: {}

# A .config to start from, in place of the host's own.
hitchhike_kernel_base_config: ""

# `needed` leaves out the drivers of hardware that the host does not have, and `all` none.
hitchhike_kernel_modules: "{{ 'all' if hitchhike_kernel_base_config else 'needed' }}"

# .deb files of one kernel, to install in place of a build.
hitchhike_kernel_packages: []

# More words for the kernel's command line.
hitchhike_kernel_arguments: []

# How long a kernel on trial has, from its start, to be reached and verified.
hitchhike_trial_seconds: 600

# How long the host may take to shut down, pass its firmware, and reach GRUB.
hitchhike_reboot_seconds: 900
