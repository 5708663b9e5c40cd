// Package network looks up the names in a network configuration: security groups and Cloud Map namespaces.
package network

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// Options holds the options for tasks in the awsvpc network mode.
type Options struct {
	// The IDs of the subnets.
	Subnets []string
	// Security groups, by ID or by name. Names are looked up in the first subnet's VPC. With none,
	// the VPC's default group is used.
	SecurityGroups []string
	// Whether each task gets a public IP address.
	AssignPublicIP *bool
}

var securityGroupID = regexp.MustCompile(`^sg-[0-9a-f]+$`)

// Resolve returns the live configuration with the given keys replaced and names turned into
// IDs. It returns nil if no key is given.
func Resolve(ctx context.Context, c *api.Client, given Options, live *types.NetworkConfiguration) (*types.NetworkConfiguration, error) {
	if len(model.Given(given)) == 0 {
		return nil, nil
	}
	var vpc types.AwsVpcConfiguration
	if live != nil && live.AwsvpcConfiguration != nil {
		vpc = *live.AwsvpcConfiguration
	}
	if given.Subnets != nil {
		vpc.Subnets = given.Subnets
	}
	if len(vpc.Subnets) == 0 {
		return nil, errors.New("network_configuration needs at least one of subnets")
	}
	if given.AssignPublicIP != nil {
		vpc.AssignPublicIp = types.AssignPublicIpDisabled
		if *given.AssignPublicIP {
			vpc.AssignPublicIp = types.AssignPublicIpEnabled
		}
	}
	groups := given.SecurityGroups
	if groups != nil && len(groups) == 0 && len(vpc.SecurityGroups) > 0 {
		groups = []string{"default"} // The live group may be the one that ECS chose for an empty list.
	}
	if len(groups) > 0 {
		var err error
		vpc.SecurityGroups, err = securityGroupIDs(ctx, c, groups, vpc.Subnets[0])
		if err != nil {
			return nil, err
		}
	}
	return &types.NetworkConfiguration{AwsvpcConfiguration: &vpc}, nil
}

// WithGroupIDs returns the options with the security groups' names turned into IDs, if that can be
// done without the live configuration. It lets the lookup overlap the read of the service.
func WithGroupIDs(ctx context.Context, c *api.Client, given Options) (_ Options, err error) {
	if len(given.Subnets) > 0 {
		given.SecurityGroups, err = securityGroupIDs(ctx, c, given.SecurityGroups, given.Subnets[0])
	}
	return given, err
}

// MarkUnresolved shows the security groups as known after apply if names are left among them, as
// they are while the subnet is unknown.
func MarkUnresolved(fields []moduleutil.Field, network *types.NetworkConfiguration) []moduleutil.Field {
	if network == nil || network.AwsvpcConfiguration == nil || !moduleutil.HasPlaceholder(network.AwsvpcConfiguration.Subnets) ||
		len(groupNames(network.AwsvpcConfiguration.SecurityGroups)) == 0 {
		return fields
	}
	return model.KnownAfterApply(fields, "networkConfiguration.awsvpcConfiguration.securityGroups")
}

func groupNames(groups []string) []string {
	return slices.DeleteFunc(slices.Clone(groups), func(group string) bool {
		return securityGroupID.MatchString(group) || moduleutil.HasPlaceholder(group)
	})
}

func securityGroupIDs(ctx context.Context, c *api.Client, groups []string, subnet string) ([]string, error) {
	names := groupNames(groups)
	if len(names) == 0 || moduleutil.HasPlaceholder(subnet) {
		return groups, nil
	}
	var vpc string
	var found []ec2types.SecurityGroup
	client := ec2.NewFromConfig(c.Conn.Config)
	err := parallel.Do(ctx,
		func(ctx context.Context) (err error) { vpc, err = vpcOf(ctx, client, subnet); return err },
		func(ctx context.Context) (err error) { found, err = groupsNamed(ctx, client, names); return err },
	)
	if err != nil {
		return nil, fmt.Errorf("network_configuration.security_groups: %w", err)
	}
	ids := slices.Clone(groups)
	for i, name := range groups {
		if !slices.Contains(names, name) {
			continue
		}
		at := slices.IndexFunc(found, func(group ec2types.SecurityGroup) bool {
			return ptr.ToString(group.VpcId) == vpc && ptr.ToString(group.GroupName) == name
		})
		if at < 0 {
			return nil, fmt.Errorf("network_configuration.security_groups: %s has no security group named %q", vpc, name)
		}
		ids[i] = ptr.ToString(found[at].GroupId)
	}
	return ids, nil
}

func vpcOf(ctx context.Context, client *ec2.Client, subnet string) (string, error) {
	reply, err := client.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{SubnetIds: []string{subnet}})
	if err != nil {
		return "", fmt.Errorf("cannot find the VPC of %s: %w", subnet, err)
	}
	if len(reply.Subnets) == 0 {
		return "", fmt.Errorf("subnet %s does not exist", subnet)
	}
	return ptr.ToString(reply.Subnets[0].VpcId), nil
}

// groupsNamed returns the security groups with those names in all VPCs, so that it need not wait for the lookup of
// the VPC.
func groupsNamed(ctx context.Context, client *ec2.Client, names []string) ([]ec2types.SecurityGroup, error) {
	var groups []ec2types.SecurityGroup
	request := ec2.DescribeSecurityGroupsInput{Filters: []ec2types.Filter{{Name: ptr.String("group-name"), Values: names}}}
	for pages := ec2.NewDescribeSecurityGroupsPaginator(client, &request); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot look up the names: %w", err)
		}
		groups = append(groups, page.SecurityGroups...)
	}
	return groups, nil
}
