package secrets

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

func TestOnlyACommonWordIsMaskedByWhereItGoes(t *testing.T) {
	for _, c := range []struct {
		parameter, value, public string
		isWord                   bool
	}{
		{"User", "postgres", "", true},
		{"User", "shop_admin", "db-shop_admin", true},
		{"Password", "postgres", "image postgres:17", true},
		{"Password", "letmein", "", false},
		{"User", "shop_admin", "", false},
		{"User", "x7#Kq9", "x7#Kq9", false},
	} {
		values := New(&moduleutil.Task{})
		values.Add(c.parameter, c.value, func() string { return c.public })
		assert.Equal(t, c.isWord, values.MaskResult(c.value, Opaque) == moduleutil.Withheld, "%+v", c)
		assert.Equal(t, "is ********", values.MaskProse("is "+c.value))
	}
}

func TestOrigins(t *testing.T) {
	parsed, err := template.Parse("test", `
Parameters: {User: {Type: String, NoEcho: true}}
Resources:
  Db: {Type: AWS::RDS::DBInstance, Properties: {MasterUsername: !Ref User}}
  Jobs: {Type: AWS::SQS::Queue, Properties: {QueueName: !Sub "${User}-jobs"}}
Outputs:
  Engine: {Value: postgres}
  Host: {Value: !GetAtt Db.Endpoint.Address}
  Login: {Value: !GetAtt Db.MasterUsername}
  Queue: {Value: !Ref Jobs}
  Url: {Value: !Sub "sql://${User}@db"}
`)
	require.NoError(t, err)
	stack, err := parsed.Resolve(nil)
	require.NoError(t, err)
	for key, want := range map[string]Origin{"Engine": Literal, "Host": Opaque, "Login": Derived, "Queue": Derived, "Url": Derived} {
		assert.Equal(t, want, Origins{stack}.OfOutput(key), key)
		assert.Equal(t, Derived, Origins{}.OfOutput(key), key)
	}
}
