package playbook

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/hex"
	"encoding/json"
)

// A record is printed by -vvv and sent to every host, so a secret in one is encrypted. The key comes
// with the task's arguments, and is another for each run and each machine.

// RememberSecret keeps a secret for the later tasks of a check run on the same machine.
func (p *Part) RememberSecret(key, secret string) {
	if box := p.run.cipher(); box != nil {
		p.Remember("secret/"+key, hex.EncodeToString(box.Seal(nil, nil, []byte(secret), []byte(key))))
	}
}

// RecallSecret returns the last secret that a task on this machine has kept under key.
func (p *Part) RecallSecret(key string) (secret string, found bool) {
	box := p.run.cipher()
	if box == nil || !p.task.CheckMode {
		return "", false
	}
	for _, record := range p.run.Records {
		var encoded string
		_ = json.Unmarshal(record.Facts["secret/"+key], &encoded)
		sealed, _ := hex.DecodeString(encoded)
		if opened, err := box.Open(nil, nil, sealed, []byte(key)); err == nil {
			secret, found = string(opened), true
		}
	}
	return secret, found
}

// cipher returns nil where there is no run.
func (r Run) cipher() cipher.AEAD {
	key, _ := hex.DecodeString(r.Key)
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil
	}
	box, _ := cipher.NewGCMWithRandomNonce(block)
	return box
}
