---
# Before the kernel is installed, so that its initramfs has these files too. The number lets any
# file of the administrator's, or of netplan, come first.
- name: Make the folder for the cards' names
  ansible.builtin.file:
    path: "{{ kernel_links }}"
    state: directory
    mode: "0755"
  become: true
  when: preflight_interfaces | length > 0

- name: Tie each card's name to its address
  ansible.builtin.copy:
    content: |
      # From `hitchhike provision`: another kernel might give this card another name.
      [Match]
      PermanentMACAddress={{ item[1] }}
      Driver={{ item[2] | default('*') }}
      [Link]
      Name={{ item[0] }}
      AlternativeNamesPolicy=database onboard slot path
    dest: "{{ kernel_links }}/98-hitchhike-{{ item[0] }}.link"
    mode: "0644"
  become: true
  loop: "{{ preflight_interfaces }}"
  register: kernel_names

- name: Say which names are kept  # noqa: no-handler
  ansible.builtin.debug:
    msg: |-
      {% for copy in kernel_names.results | select('changed') %}
      changed: the network card {{ copy.item[0] }} keeps its name under any kernel
      {% endfor %}
  when: kernel_names is changed
