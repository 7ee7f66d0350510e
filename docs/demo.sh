# What `make demo` runs inside `placement-sandbox --demo`.
set -e

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

show openstack resource provider list
show openstack allocation candidate list --resource VCPU=2 --resource MEMORY_MB=2048
