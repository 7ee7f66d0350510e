staying=

stop() {
    printf 'Stopped: %s\n' "$1" >&2
    exit 1
}

# Shows the client's errors, and not the warning that some releases print at every call.
os() {
    { said=$(client "$@" 2>&1 >&3); } 3>&1 && return
    printf '%s\n' "$said" >&2
    return 1
}

service() {
    os compute service list --long --service nova-compute --host="$1" -f value -c "$2"
}

must_be_down() {
    state=$(service "$1" State)
    [ "$state" = down ] || stop "$1 is not down. Nothing was changed."
}

# A host, and the command that enables it. One that somebody else has disabled stays as it is.
disable() {
    state=$(service "$1" Status)
    if [ "$state" != disabled ]; then
        os compute service set --disable --disable-reason 'placement drain' -- "$1" nova-compute
    elif [ "$(service "$1" 'Disabled Reason')" != 'placement drain' ]; then
        printf '%s was disabled already.\n' "$1"
        return
    fi
    printf '%s is disabled. To enable it again:\n  %s\n' "$1" "$2"
}

# Sets host, task and status. The status is DELETED if there is no such server.
look() {
    if ! shown=$(os server show -f value -c OS-EXT-SRV-ATTR:host -c OS-EXT-STS:task_state \
        -c status "$server" 2>&1); then
        case $shown in
            *'No server with'* | *'No Server found'*) shown=$(printf 'None\nNone\nDELETED') ;;
            *) stop "cannot read $name: $shown" ;;
        esac
    fi
    { read -r host; read -r task; read -r status; } <<END
$shown
END
}

# Sets the number, source, destination, status and type of the server's newest migration.
look_at_migration() {
    listed=$(os server migration list --server "$server" --sort-column Id -f value \
        -c Id -c 'Source Compute' -c 'Dest Compute' -c Status -c Type) ||
        stop "cannot read the migrations of $name."
    read -r number source dest progress type <<END
$(printf '%s\n' "$listed" | tail -n 1)
END
}

has_task() {
    look
    [ "$task" != None ]
}

# Nova evacuates a server that has a task, and clears the task before it sets the new host.
is_evacuating() {
    look
    [ "$status" != DELETED ] || return 1
    look_at_migration
    case $type/$progress in
        evacuation/accepted | evacuation/pre-migrating) return 0 ;;
    esac
    look
    return 1
}

is_confirming() {
    has_task || [ "$status" = VERIFY_RESIZE ]
}

wait_while() {
    limit=$(($(date +%s) + ${MOVE_TIMEOUT:-3600}))
    while "$1"; do
        [ "$(date +%s)" -lt "$limit" ] ||
            stop "$name is still busy after ${MOVE_TIMEOUT:-3600} s. It is left alone."
        sleep "${POLL_SECONDS:-5}"
    done
}

send() {
    look_at_migration
    before=$number
    # A cold migration restarts a guest that runs, so its status is read at the last moment.
    [ "$way" != cold ] || look
    case $way/$planned/$status in
        evacuate/* | live/*/ACTIVE | live/*/PAUSED | cold/*/SHUTOFF | cold/ACTIVE/ACTIVE) ;;
        *) stop "$name was $planned, and is $status now. Plan again." ;;
    esac
    printf '%s: %s -> %s\n' "$name" "$from" "${to:-a host that Nova picks}"
    refusal=$(os "$@" ${to:+"--host=$to"} "$server" 2>&1 >/dev/null) && return
    # Some releases of the client fail after Nova has taken the request.
    look_at_migration
    [ "$number" = "$before" ] || [ "$progress" = error ] || return 0
    case $refusal in
        *"unexpected keyword argument 'host'"*)
            stop "a cold migration to a named host needs openstacksdk 4.1 or newer." ;;
    esac
    stop "Nova refused to move $name: $refusal"
}

confirm() {
    look_at_migration
    [ "$way/$type/$source/$dest" = "cold/migration/$from/${to:-$dest}" ] ||
        stop "$name waits for somebody else to confirm a $type. Let that end, and run this again."
    [ "$progress" != finished ] || os server resize confirm "$server" ||
        stop "cannot confirm the move of $name."
    wait_while is_confirming
}

# The server's UUID, name and status, its host, its destination if Nova can be told one, the way,
# and the command that moves it.
move() {
    server=$1 name=$2 planned=$3 from=$4 to=$5 way=$6
    shift 6
    is_busy=has_task
    [ "$way" != evacuate ] || is_busy=is_evacuating
    wait_while "$is_busy"
    if [ "$host" = "$from" ]; then
        send "$@"
        wait_while "$is_busy"
        [ "$host" != "$from" ] || stop "$name is on $from, not on ${to:-another host}."
    fi
    [ "$status" != VERIFY_RESIZE ] || confirm
    case $status in
        DELETED) printf '%s is deleted, and was skipped.\n' "$name" ;;
        ERROR) stop "$name is in ERROR." ;;
        *) printf '%s is on %s.\n' "$name" "$host" ;;
    esac
}

# The UUID of a server that the plan could not move, and why.
stays() {
    staying="$staying $1"
    printf 'Stays: %s\n' "$2"
}

must_be_empty() {
    left=$(os server list --all-projects --no-name-lookup --host="$1" -f value -c ID)
    # That list leaves out a cell that is down without a word, and so does this one.
    [ -n "$(service "$1" State)" ] || stop "Nova does not show $1, so it may not be empty."
    for server in $left; do
        case $staying in
            *" $server"*) ;;
            *) stop "server $server is still on $1. Plan again." ;;
        esac
    done
}

finish() {
    [ -z "$staying" ] || { echo 'Done, but not every host is empty.'; exit 3; }
    echo 'Done.'
}
