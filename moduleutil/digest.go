package moduleutil

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"golang.org/x/crypto/argon2"
)

// OWASP's minimum for Argon2id.
const (
	argonPasses    = 2
	argonMemoryKiB = 19 << 10
	argonLanes     = 1
)

// digest identifies the plan. Digests get published, and any content may hold a weak password, so
// all of it goes through a slow hash, salted with the target. A plan that changes nothing has
// nothing to approve: its digest is of the target alone, which spares a converged task the cost.
func (p Plan) digest() (string, error) {
	target, err := marshal(p.Target)
	if err != nil {
		return "", fmt.Errorf("cannot make the plan's digest: %w", err)
	}
	salt := sha256.Sum256(target)
	if p.Empty() {
		return hex.EncodeToString(salt[:]), nil
	}
	basis, err := marshal([]any{p.Content, p.Live})
	if err != nil {
		return "", fmt.Errorf("cannot make the plan's digest: %w", err)
	}
	return SlowHash(basis, salt[:]), nil
}

// SlowHash returns 64 hex digits that identify data and are safe to publish even if it holds a weak
// password. It takes tens of milliseconds. Hashes get stored, so the same input always gives the same.
func SlowHash(data, salt []byte) string {
	key := sha256.Sum256(data)
	return hex.EncodeToString(argon2.IDKey(key[:], salt, argonPasses, argonMemoryKiB, argonLanes, sha256.Size))
}
