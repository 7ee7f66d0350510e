# What `make demo` runs inside `placement-sandbox --demo`.
set -e

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

show openstack resource provider list
show openstack allocation candidate list --resource VCPU=2 --resource MEMORY_MB=2048
show openstack resource provider tree
show openstack placement drain cn3
# This one finds no host, and so exits 3.
code=0
show openstack placement explain --server web-3 --nearest 2 || code=$?
[ $code -eq 3 ]
