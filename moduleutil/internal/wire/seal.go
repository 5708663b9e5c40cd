package wire

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"gantry.deploy/moduleutil/internal/plain"
)

// A Key encrypts the messages of one task, since they hold secrets and -vvv prints what a module answers.
type Key struct {
	// Ticket is the number by which the gate knows the task. It stands in clear before each message.
	Ticket int
	Secret [32]byte
}

// NewKey returns a random key.
func NewKey(ticket int) Key {
	key := Key{Ticket: ticket}
	_, _ = rand.Read(key.Secret[:])
	return key
}

// TicketOf returns the ticket of the key that sealed a message, or 0 if it has none.
func TicketOf(sealed string) int {
	number, _, _ := strings.Cut(sealed, ":")
	ticket, _ := strconv.Atoi(number)
	return ticket
}

// Seal encrypts a message, and returns it as one line of text that begins with the ticket.
func (k Key) Seal(message any) string {
	data, _ := plain.Marshal(message) // The messages hold only plain data.
	return strconv.Itoa(k.Ticket) + ":" + base64.StdEncoding.EncodeToString(k.cipher().Seal(nil, nil, data, nil))
}

// Open decrypts a sealed message and decodes it into message.
func (k Key) Open(sealed string, message any) error {
	_, encoded, _ := strings.Cut(sealed, ":")
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err == nil {
		data, err = k.cipher().Open(nil, nil, data, nil)
	}
	if err != nil {
		return fmt.Errorf("a message between the module and the gate is damaged: %w", err)
	}
	return plain.Unmarshal(data, message)
}

// cipher cannot fail, since the key has a valid size.
func (k Key) cipher() cipher.AEAD {
	block, _ := aes.NewCipher(k.Secret[:])
	box, _ := cipher.NewGCMWithRandomNonce(block)
	return box
}
