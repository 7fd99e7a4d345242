---
# Takes build_request, after stamp.yml. Leaves the product on the host, in build_incoming.
- name: Log in to the build host
  ansible.builtin.include_role:
    name: preflight
    tasks_from: login
  vars:
    preflight_login_host: "{{ hitchhike_build_host }}"
  when: not build_on_controller and not build_on_host

- name: Install compilers and libraries on the build host
  ansible.builtin.include_role:
    name: packages
  vars:
    packages_host: "{{ hitchhike_build_host }}"
    packages_action: "{{ build_wish.action }}"
    packages_names: "{{ build_wish.names }}"
  loop:
    - {action: install, names: "{{ build_plan.packages }}"}
    - {action: try, names: "{{ build_plan.optional_packages }}"}
  loop_control:
    loop_var: build_wish
    label: "{{ build_wish.action }}"
  # Nothing runs as root on the controller. The build says what is missing there.
  when: not build_on_controller

- name: Build, or find in the cache, the {{ build_request.what }}
  hitchhike_build:
    request: "{{ build_request }}"
    folder: "{{ hitchhike_build_dir }}"
    fetch: "{{ not build_on_host }}"
  delegate_to: "{{ hitchhike_build_host }}"
  become: false
  register: build_result

- name: Copy to the host the {{ build_request.what }}
  ansible.builtin.copy:
    src: "{{ build_result.path }}"
    remote_src: "{{ build_on_host }}"
    dest: "{{ build_incoming }}/"
    mode: "0644"
    directory_mode: "0755"
  become: true
