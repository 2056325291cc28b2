# An administrator's work on a site, by the name that the deploy moves.
- hosts: localhost
  connection: local
  gather_facts: false
  vars: {top: /srv/app/current}
  tasks:
    - file: {path: "{{ top }}/log/cron.log", state: touch, owner: www-data, mode: "664"}
    - file: {path: "{{ top }}/public/uploads/new", state: directory, owner: www-data}
    - lineinfile: {path: "{{ top }}/.env", line: added}
    # A backup lies beside its file. One in a release is lost to Ansible when the deploy moves on.
    - lineinfile: {path: "{{ top }}/log/cron.log", line: added, backup: true}
    - copy: {content: "copied\n", dest: "{{ top }}/cache/copied", mode: "644"}
    - file: {path: "{{ top }}/log", state: directory, group: deploy, recurse: true}
    - file: {path: "{{ top }}/public/uploads/new", state: absent}
