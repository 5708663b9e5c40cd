package wire

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASealedMessageOpensWhole(t *testing.T) {
	key, message := NewKey(12), map[string]any{"text": "Zq8-ü\n\"", "number": json.Number("12345678901234567890")}
	sealed := key.Seal(message)
	var opened map[string]any
	require.NoError(t, key.Open(sealed, &opened))
	assert.Equal(t, message, opened)
	assert.Equal(t, 12, TicketOf(sealed))
	assert.Regexp(t, `^12:[A-Za-z0-9+/=]+$`, sealed, "it must need no escapes in JSON")
	assert.NotEqual(t, sealed, key.Seal(message))
	data, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(sealed, "12:"))
	require.NoError(t, err)
	assert.NotContains(t, string(data), "Zq8-")
}

func TestNoOtherMessageOpens(t *testing.T) {
	key := NewKey(1)
	sealed := key.Seal("a message")
	for name, text := range map[string]string{
		"empty": "", "no base64": "1:?", "too short": "1:AAAA", "cut off": sealed[:len(sealed)-4],
		"changed": "1:" + sealed[6:10] + sealed[2:6] + sealed[10:], "of another key": NewKey(1).Seal("a message"),
	} {
		assert.ErrorContains(t, key.Open(text, new(string)), "is damaged", name)
	}
	assert.Zero(t, TicketOf("no ticket"))
}
