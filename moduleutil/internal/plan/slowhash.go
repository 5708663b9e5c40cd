package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"runtime"
	"sync"

	"golang.org/x/crypto/argon2"
)

// OWASP's minimum for Argon2id.
const (
	argonPasses    = 2
	argonMemoryKiB = 19 << 10
	argonLanes     = 1
)

// hashing has a place for each core. More hashes at once would end no sooner, and each holds its memory.
var hashing = make(chan struct{}, runtime.GOMAXPROCS(0))

// SlowHash returns 64 hex digits that identify data and are safe to publish even if it holds a weak
// password. It takes tens of milliseconds. Hashes get stored, so the same input always gives the same.
func SlowHash(data, salt []byte) string { return stretch(sha256.Sum256(data), salt) }

func stretch(key [sha256.Size]byte, salt []byte) string {
	hashing <- struct{}{}
	defer func() { <-hashing }()
	warmHeap()
	return hex.EncodeToString(argon2.IDKey(key[:], salt, argonPasses, argonMemoryKiB, argonLanes, sha256.Size))
}

// warmHeap writes to as much memory as a hash needs and frees it, so that the first hash gets it. Later ones get that of
// earlier ones.
//
// Argon2 reads its memory before it writes it. A page that is new to the process then faults twice, and
// the second fault interrupts every core that runs the process. That can take longer than the hash itself.
var warmHeap = sync.OnceFunc(func() {
	clear(make([]byte, argonMemoryKiB<<10))
	runtime.GC()
})
