package mask

import (
	"encoding/base64"
	"slices"
	"strings"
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

func TestOnlyAWholeReferenceIsNoCredential(t *testing.T) {
	for _, value := range []string{
		"$k9Xp2mQv7Lw", "$K9XP!", "$(k9Xp2m", "${k9Xp", "{k9Xp2m", "{k9Xp2m}", "[k9Xp2m", "{{k9Xp", "/k9Xp2mQv7Lw", "/k9Xp/2mQv+7Lw", "ARN:k9",
	} {
		assert.True(t, IsCredential("DB_PASSWORD", value), value)
	}
	for _, value := range []string{
		"$DB_PASSWORD", "$db_password", "${DB_PASSWORD:-}", "$(cat /run/pw)", "$(cat", "{{ pw }}", "{{", "{", "[]", `{"user": "a"}`,
		"/run/secrets/DB_PASSWORD", "/Prod/Db/Password", "~/.ssh/id_rsa", "./pw.txt", "/secret", "True", "|-",
	} {
		assert.False(t, IsCredential("DB_PASSWORD", value), value)
	}
}

func TestAVariableIsJudgedByItsNameAndItsValue(t *testing.T) {
	for _, c := range []struct {
		name, value string
		want        bool
	}{
		{"db_password", "swordfish", true}, {"db_password", "$FROM_ELSEWHERE", false}, {"db_passwords.app", "x9-Lk2qq", true},
		{"token_prod", "x9-Lk2qq", true}, {"token_bucket", "large", false}, {"token_ttl", "x9-Lk2qq", false},
		{"tls_secret", "web-tls", false}, {"client_secret", "x9-Lk2qq", true}, {"update_password", "on_create", false},
	} {
		assert.Equal(t, c.want, IsCredentialVariable(c.name, c.value), c)
	}
}

func TestEachWordOfTheVocabularyHasAHint(t *testing.T) {
	for _, word := range slices.Concat(secretEndings, secretWords) {
		assert.True(t, MayNameCredential(strings.ToUpper(word)), word)
	}
}

func TestAShortSecretIsMaskedBehindAFlag(t *testing.T) {
	var m Masker
	m.Learn([]Secret{{Value: "hunter2"}, {Value: "swordfish"}})
	assert.Equal(t, "mysql -p******** -P******** app-phunter2", m.Text("mysql -phunter2 -Pswordfish app-phunter2", InReview))
}

func TestAShapeTellsACredential(t *testing.T) {
	key := "-----BEGIN RSA PRIVATE KEY-----\nabc\ndef\n-----END RSA PRIVATE KEY-----"
	for text, want := range map[string]string{
		"postgres://app:p@ss@db/app":         "postgres://app:********@db/app",
		"amqp://app:a/b@queue":               "amqp://app:********@queue",
		"redis://:pw@cache:6379":             "redis://:********@cache:6379",
		"http://registry:5000/web@sha256:ab": "http://registry:5000/web@sha256:ab",
		key:                                  "-----BEGIN RSA PRIVATE KEY-----\n********\n-----END RSA PRIVATE KEY-----",
		base64.StdEncoding.EncodeToString([]byte(key)):    "********",
		"host: db\npassword: hunter2\nport: 1":            "host: db\npassword: ********\nport: 1",
		`{"user": "a", "api_key": "k 1"}`:                 `{"user": "a", "api_key": "********"}`,
		"Server=db;Password=x1;Database=shop":             "Server=db;Password=********;Database=shop",
		"run --token abc --verbose":                       "run --token ******** --verbose",
		"<user>a</user><password>x1</password>":           "<user>a</user><password>********</password>",
		"port 1\nrequirepass x1\n":                        "port 1\nrequirepass ********\n",
		"machine db login app password x1":                "machine db login app password ********",
		"curl -H 'Authorization: Bearer x1' -u bob:x2 db": "curl -H 'Authorization: Bearer ********' -u bob:******** db",
		"mysqldump -h db -px1 shop; mkdir -pv a":          "mysqldump -h db -p******** shop; mkdir -pv a",
		"redis-cli -h db -a x1 ping":                      "redis-cli -h db -a ******** ping",
		"ALTER USER app WITH PASSWORD 'x 1';":             "ALTER USER app WITH PASSWORD '********';",
		"create user a@b identified by 'x1'":              "create user a@b identified by '********'",
		"mysql -p$DB_PASSWORD shop":                       "mysql -p$DB_PASSWORD shop",
		"postgres://app:${k9Xp@db":                        "postgres://app:********@db",
		"invalid token provided":                          "invalid token provided",
		"cannot get token: connection refused":            "cannot get token: connection refused",
		"token_ttl=60 secretName=db":                      "token_ttl=60 secretName=db",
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

func TestAWithheldSecretIsFoundInBase64Too(t *testing.T) {
	for text, want := range map[string]bool{"db://" + Withheld: true, base64.StdEncoding.EncodeToString([]byte(Withheld)): true, Masked: false} {
		assert.Equal(t, want, HoldsWithheld(text), text)
	}
}
