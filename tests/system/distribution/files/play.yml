# Works below `top` as `account`, or without become if there is none.
- hosts: localhost
  connection: local
  gather_facts: false
  become: "{{ account is defined }}"
  become_user: "{{ account | default('root') }}"
  tasks:
    - file: {path: "{{ top }}/real", state: directory, mode: "755"}
    - file: {path: "{{ top }}/link", src: "{{ top }}/real", state: link, mode: "755"}
    - copy: {src: /etc/debian_version, dest: "{{ top }}/link/copied", mode: "644"}
    - template: {src: greeting.j2, dest: "{{ top }}/link/text", mode: "644"}
    - lineinfile: {path: "{{ top }}/link/text", line: added, backup: true}
    - unarchive: {src: /srv/bundle.tar, dest: "{{ top }}/link"}
    - file: {path: "{{ top }}", mode: go-w, recurse: true}
    - file: {path: "{{ top }}/link/copied", state: absent}
