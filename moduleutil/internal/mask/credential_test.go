package mask

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestANameTellsACredential(t *testing.T) {
	for _, name := range []string{
		"DB_PASSWORD", "apiToken", "PGPASSWORD", "client-secret", "AWS_SECRET_ACCESS_KEY", "SECRET_KEY_BASE", "db.pass", "API_KEY_2",
		"stripeApiKey", "MasterUserPassword", "TOKEN_PROD",
	} {
		assert.True(t, IsCredential(name, "x9-Lk2qq"), name)
	}
	for name, value := range map[string]string{
		"TOKEN_TTL": "3600", "secretName": "db", "existingSecret": "db-auth", "PASSWORD_FILE": "pw.txt", "key": "tls.crt",
		"imagePullSecret": "registry", "TOKEN_BUCKET": "large", "automountServiceAccountToken": "true", "PWD": "/srv/app",
		"DB_PASSWORD": "$(FROM_ELSEWHERE)", "apiToken": "arn:aws:ssm:x", "bypass": "cache", "passwordKey": "db-password", "password": "",
	} {
		assert.False(t, IsCredential(name, value), name)
	}
}

func TestAShapeTellsACredential(t *testing.T) {
	key := "-----BEGIN RSA PRIVATE KEY-----\nabc\ndef\n-----END RSA PRIVATE KEY-----"
	for text, want := range map[string]string{
		"postgres://app:p@ss@db/app":         "postgres://app:********@db/app",
		"amqp://app:a/b@queue":               "amqp://app:********@queue",
		"redis://:pw@cache:6379":             "redis://:********@cache:6379",
		"http://registry:5000/web@sha256:ab": "http://registry:5000/web@sha256:ab",
		key:                                  "-----BEGIN RSA PRIVATE KEY-----\n********\n-----END RSA PRIVATE KEY-----",
		base64.StdEncoding.EncodeToString([]byte(key)): "********",
		"host: db\npassword: hunter2\nport: 1":         "host: db\npassword: ********\nport: 1",
		`{"user": "a", "api_key": "k 1"}`:              `{"user": "a", "api_key": "********"}`,
		"Server=db;Password=x1;Database=shop":          "Server=db;Password=********;Database=shop",
		"run --token abc --verbose":                    "run --token ******** --verbose",
		"cannot get token: connection refused":         "cannot get token: connection refused",
		"token_ttl=60 secretName=db":                   "token_ttl=60 secretName=db",
	} {
		assert.Equal(t, want, (&Masker{}).Text(text, InReview))
	}
}

func TestOrdinaryWordsFromAVaultBlindNobody(t *testing.T) {
	var m Masker
	m.Learn([]Secret{
		{Name: "db_user", Value: "admin"}, {Name: "db_port", Value: "5432"}, {Value: "postgres"},
		{Name: "db_password", Value: "swordfish"}, {Name: "dsn", Value: "k3Y-of-the-db"},
	})
	assert.Equal(t,
		map[string]any{
			"image": "postgres:17", "name": "postgres", "user": Masked, "role": "cluster-admin", "path": "/admin", "port": "5432",
			"args": []any{"--auth " + Masked, "--password", Masked, "x" + Masked + "x"},
		},
		m.Tree(map[string]any{
			"image": "postgres:17", "name": "postgres", "user": "postgres", "role": "cluster-admin", "path": "/admin", "port": "5432",
			"args": []any{"--auth swordfish", "--password", "other", "xk3Y-of-the-dbx"},
		}, InReview))
}

func TestTheValueThatASecretReplacesIsSecretToo(t *testing.T) {
	var m Masker
	m.Learn([]Secret{{Value: "new-s3cret"}})
	for _, c := range [][3]string{
		{"old-s3cret", "new-s3cret", Masked},
		{"dsn(app/old-s3cret)@db-1", "dsn(app/new-s3cret)@db-2", "dsn(app/********)@db-1"},
		{"host a\nlogin old-s3cret\n", "host b\nlogin new-s3cret\n", "host a\nlogin ******** (another value)\n"},
	} {
		before, _ := m.Change("", c[0], c[1])
		assert.Equal(t, c[2], before)
	}
}
