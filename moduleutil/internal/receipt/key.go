package receipt

import (
	"crypto/rand"
	"os"
	"path/filepath"
)

// KeyVariable is the environment variable that holds the key of the results in a receipt.
const KeyVariable = "GANTRY_RECEIPT_KEY"

// UsersKey returns the key that serves without [KeyVariable], and makes it if there is none yet. It is in a file of the
// user's own, so a rerun on the same machine finds it. Where no file can be kept, each call gives another.
func UsersKey() string {
	folder, err := os.UserCacheDir()
	if err != nil {
		return rand.Text()
	}
	path := filepath.Join(folder, "gantry", "receipt.key")
	if key, _ := os.ReadFile(path); len(key) > 0 {
		return string(key)
	}
	key := rand.Text()
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	_ = os.WriteFile(path, []byte(key), 0o600)
	return key
}
