package verify

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
)

// A kind is a type of resource that a task refers to, and the way to look one up.
type kind struct {
	noun, action string
	// typeName is CloudFormation's name for a kind that an earlier task can create under a name of its choice.
	typeName string
	// find returns nil if the resource exists, and an error that passes [isNotFound] if it does not.
	find func(ctx context.Context, config sdk.Config, name string) error
}

var (
	role          = &kind{"Role", "iam:GetRole", "AWS::IAM::Role", findRole}
	secret        = &kind{"Secret", "secretsmanager:DescribeSecret", "AWS::SecretsManager::Secret", findSecret}
	parameter     = &kind{"Parameter", "ssm:DescribeParameters", "AWS::SSM::Parameter", findParameter}
	logGroup      = &kind{"Log group", "logs:DescribeLogGroups", "AWS::Logs::LogGroup", findLogGroup}
	subnet        = &kind{"Subnet", "ec2:DescribeSubnets", "", findSubnet}
	securityGroup = &kind{"Security group", "ec2:DescribeSecurityGroups", "", findSecurityGroup}
	targetGroup   = &kind{"Target group", "elasticloadbalancing:DescribeTargetGroups", "", findTargetGroup}
)

var errNotFound = errors.New("not found")

func isNotFound(err error) bool {
	return errors.Is(err, errNotFound) || slices.Contains([]string{
		"NoSuchEntity", "ResourceNotFoundException", "TargetGroupNotFound", "ImageNotFoundException", "RepositoryNotFoundException",
		"InvalidSubnetID.NotFound", "InvalidSubnetID.Malformed", "InvalidGroup.NotFound", "InvalidGroupId.Malformed",
	}, aws.Code(err))
}

func inRegion(client *api.Client, region string) sdk.Config {
	config := client.Conn.Config.Copy()
	config.Region = cmp.Or(region, config.Region)
	return config
}

func findRole(ctx context.Context, config sdk.Config, name string) error {
	_, err := iam.NewFromConfig(config).GetRole(ctx, &iam.GetRoleInput{RoleName: new(api.ShortName(name))})
	return err
}

// findSecret looks up a secret. One that is scheduled for deletion counts as missing, since its value cannot be
// read any more.
func findSecret(ctx context.Context, config sdk.Config, name string) error {
	reply, err := secretsmanager.NewFromConfig(config).DescribeSecret(ctx, &secretsmanager.DescribeSecretInput{SecretId: &name})
	if err == nil && reply.DeletedDate != nil {
		return errNotFound
	}
	return err
}

// findParameter looks up a parameter with DescribeParameters, the one call that cannot return its value. That call
// takes only names, and an ARN does not tell whether the name begins with a slash. A version or a label may follow
// either.
func findParameter(ctx context.Context, config sdk.Config, name string) error {
	if parsed, err := arn.Parse(name); err == nil {
		name = strings.TrimPrefix(parsed.Resource, "parameter")
	}
	name, _, _ = strings.Cut(name, ":")
	if strings.HasPrefix(name, "/aws/") {
		return nil // The call lists neither AWS's public parameters nor references to secrets.
	}
	names := []string{name}
	if bare := strings.TrimPrefix(name, "/"); !strings.Contains(bare, "/") {
		names = []string{bare, "/" + bare}
	}
	request := ssm.DescribeParametersInput{
		ParameterFilters: []ssmtypes.ParameterStringFilter{{Key: new("Name"), Option: new("Equals"), Values: names}},
	}
	for pages := ssm.NewDescribeParametersPaginator(ssm.NewFromConfig(config), &request); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil || len(page.Parameters) > 0 {
			return err
		}
	}
	return errNotFound
}

// findLogGroup looks up a log group by prefix. It reads only the first match, since a name sorts before all that
// begin with it.
func findLogGroup(ctx context.Context, config sdk.Config, name string) error {
	request := cloudwatchlogs.DescribeLogGroupsInput{LogGroupNamePrefix: &name, Limit: ptr.Int32(1)}
	reply, err := cloudwatchlogs.NewFromConfig(config).DescribeLogGroups(ctx, &request)
	if err == nil && (len(reply.LogGroups) == 0 || ptr.ToString(reply.LogGroups[0].LogGroupName) != name) {
		return errNotFound
	}
	return err
}

func findSubnet(ctx context.Context, config sdk.Config, id string) error {
	_, err := ec2.NewFromConfig(config).DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{SubnetIds: []string{id}})
	return err
}

func findSecurityGroup(ctx context.Context, config sdk.Config, id string) error {
	_, err := ec2.NewFromConfig(config).DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{GroupIds: []string{id}})
	return err
}

func findTargetGroup(ctx context.Context, config sdk.Config, arn string) error {
	_, err := elb.NewFromConfig(config).DescribeTargetGroups(ctx, &elb.DescribeTargetGroupsInput{TargetGroupArns: []string{arn}})
	return err
}
