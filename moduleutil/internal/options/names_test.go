package options

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSnakeCase(t *testing.T) {
	for name, want := range map[string]string{
		"ServiceName": "service_name", "EnableECSManagedTags": "enable_ecs_managed_tags", "RoleARN": "role_arn",
		"NotificationARNs": "notification_arns", "CPU": "cpu", "Ipv6Address": "ipv6_address", "S3": "s3",
		"SizeInGiB": "size_in_gi_b", "AWSConfig": "aws_config", "camelCase": "camel_case",
	} {
		assert.Equal(t, want, SnakeCase(name))
	}
}
