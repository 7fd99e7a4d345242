---
# What our scripts print: name=value lines, and lines that begin with "changed:".
preflight_pairs: "{{ preflight_result.stdout_lines | select('match', '[a-z0-9_]+=') | map('split', '=', 1) | list }}"
preflight_host: "{{ dict(preflight_pairs) }}"
preflight_problems: "{{ preflight_pairs | selectattr(0, 'eq', 'problem') | map('last') | map('split', '|') | list }}"
preflight_kernels: "{{ preflight_pairs | selectattr(0, 'eq', 'kernel') | map('last') | map('split') | list }}"
preflight_ignored: "{{ [hitchhike_ignore] | flatten }}"
preflight_check: "{{ '--check' if ansible_check_mode else '' }}"
preflight_interfaces: "{{ preflight_pairs | selectattr(0, 'eq', 'interface') | map('last') | map('split') | list }}"
preflight_owner: ansible-playbook
