package txn

import (
	"context"
	"sync"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/table/lock"
)

// maxAdvisoryLocks bounds those of a session, and apart from them those of a transaction. They lie outside the memory budget.
const maxAdvisoryLocks = 100_000

var errTooManyLocks = pgerr.New(pgerr.OutOfMemory, "a session can hold at most %d advisory locks", maxAdvisoryLocks)

// sessionLocks are advisory locks that outlast transactions. Each has an owner of its own, so they end in any order.
type sessionLocks struct {
	mu   sync.Mutex
	held map[advisoryLock]*countedLock
}

type advisoryLock struct {
	key  lock.Advisory
	mode lock.Mode
}

type countedLock struct {
	owner *lock.Owner
	count int
}

// LockForTransaction takes an advisory lock until the transaction ends.
func (s *Statement) LockForTransaction(ctx context.Context, key lock.Advisory, mode lock.Mode, patience lock.Patience) error {
	if s.txn.locks.Mark() >= maxAdvisoryLocks {
		return errTooManyLocks
	}
	_, err := s.acquire(ctx, key.In(uint32(s.Database())), mode, patience)
	return err
}

// LockForSession takes an advisory lock until it has been unlocked as often as it was taken.
func (s *Statement) LockForSession(ctx context.Context, key lock.Advisory, mode lock.Mode, patience lock.Patience) error {
	session := s.txn.session
	locks := &session.advisory
	locks.mu.Lock()
	defer locks.mu.Unlock()
	if held := locks.held[advisoryLock{key, mode}]; held != nil {
		held.count++
		return nil
	}
	if len(locks.held) >= maxAdvisoryLocks {
		return errTooManyLocks
	}
	owner := session.newOwner()
	if err := owner.Lock(ctx, key.In(uint32(session.database)), mode, patience); err != nil {
		return err
	}
	if locks.held == nil {
		locks.held = map[advisoryLock]*countedLock{}
	}
	locks.held[advisoryLock{key, mode}] = &countedLock{owner, 1}
	return nil
}

// Unlock undoes one LockForSession, and reports whether there was one.
func (s *Statement) Unlock(key lock.Advisory, mode lock.Mode) bool {
	locks := &s.txn.session.advisory
	locks.mu.Lock()
	defer locks.mu.Unlock()
	held := locks.held[advisoryLock{key, mode}]
	if held == nil {
		return false
	}
	if held.count--; held.count == 0 {
		held.owner.ReleaseTo(0)
		delete(locks.held, advisoryLock{key, mode})
	}
	return true
}

// UnlockAll is [Session.UnlockAll].
func (s *Statement) UnlockAll() { s.txn.session.UnlockAll() }

// UnlockAll undoes every LockForSession.
func (s *Session) UnlockAll() {
	s.advisory.mu.Lock()
	defer s.advisory.mu.Unlock()
	for _, held := range s.advisory.held {
		held.owner.ReleaseTo(0)
	}
	s.advisory.held = nil
}
