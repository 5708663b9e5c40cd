package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/crypto/argon2"

	"gantry.deploy/moduleutil/internal/plain"
)

// OWASP's minimum for Argon2id.
const (
	argonPasses    = 2
	argonMemoryKiB = 19 << 10
	argonLanes     = 1
)

// Digest identifies the plan. Digests get published, and any value may be a weak password, so all
// of it goes through a slow hash, salted with the target. A plan that changes nothing has nothing to
// approve: its digest is of the target alone, which spares a converged task the cost.
//
// It reads the plan at once, and leaves the slow hash to the function that it returns.
func Digest(p Plan) (func() string, error) {
	target, err := plain.Marshal(identityOf(p.Target))
	if err != nil {
		return nil, fmt.Errorf("cannot make the plan's digest: %w", err)
	}
	salt := sha256.Sum256(target)
	if p.Empty() {
		return func() string { return hex.EncodeToString(salt[:]) }, nil
	}
	// An API need not list changes in the same order twice.
	changes := slices.SortedStableFunc(slices.Values(p.Changes), func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	versions := []any{p.Version}
	for i, change := range changes {
		changes[i].Caution = ""
		changes[i].Fields, versions = asHashed(change.Fields), append(versions, change.Version, change.Writers)
	}
	basis, err := plain.Marshal([]any{changes, asHashed(p.Settings), versions, p.Content, p.Live, p.Files})
	if err != nil {
		return nil, fmt.Errorf("cannot make the plan's digest: %w", err)
	}
	return sync.OnceValue(func() string { return SlowHash(basis, salt[:]) }), nil
}

func asHashed(fields []Field) []Field {
	hashed := make([]Field, len(fields))
	for i, field := range fields {
		hashed[i].Path = field.Path
		if !field.IsUnknown() {
			hashed[i].Before, hashed[i].After = Reveal(field.Before), Reveal(field.After)
		}
	}
	slices.SortStableFunc(hashed, func(a, b Field) int { return cmp.Compare(a.Path, b.Path) })
	return hashed
}

// SlowHash returns 64 hex digits that identify data and are safe to publish even if it holds a weak
// password. It takes tens of milliseconds. Hashes get stored, so the same input always gives the same.
func SlowHash(data, salt []byte) string {
	key := sha256.Sum256(data)
	warmHeap(argonMemoryKiB << 10)
	return hex.EncodeToString(argon2.IDKey(key[:], salt, argonPasses, argonMemoryKiB, argonLanes, sha256.Size))
}

// warmHeap writes to that many bytes and frees them, so that the next allocation of that size gets them.
//
// Argon2 reads its memory before it writes it. A page that is new to the process then faults twice, and
// the second fault interrupts every core that runs the process. That can take longer than the hash itself.
func warmHeap(bytes int) {
	clear(make([]byte, bytes))
	runtime.GC()
}
