"""Which requests a worker accepts."""

from relay.remote.replay import TICKET_SECONDS, ReplayGuard


def test_a_parcel_is_accepted_once_and_only_by_the_process_that_issued_its_ticket():
    guard, restarted = ReplayGuard(), ReplayGuard()
    ticket = guard.ticket()
    assert not guard.accept("", "a") and not restarted.accept(ticket, "a")
    assert [guard.accept(ticket, nonce) for nonce in "aab"] == [True, False, True]


def test_a_ticket_outlasts_the_issue_of_the_next_but_a_parcel_cannot_be_held_back_for_long():
    now = 0
    guard = ReplayGuard(lambda: now)
    assert guard.accept(old := guard.ticket(), "a")
    now = TICKET_SECONDS - 1
    assert (new := guard.ticket()) != old
    assert guard.accept(old, "b") and not guard.accept(old, "a")
    now = TICKET_SECONDS
    assert not guard.accept(old, "c") and guard.accept(new, "c")
