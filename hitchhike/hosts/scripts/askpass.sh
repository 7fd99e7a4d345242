#!/bin/sh
# On the controller: gives ssh the inventory's password, and answers no other question.
case $1 in
*'(yes/no'*) exit 1 ;;
*[Pp]assword*) printf '%s\n' "$HITCHHIKE_SSH_PASSWORD" ;;
*) exit 1 ;;
esac
