---
AWSTemplateFormatVersion: "2010-09-09"

Resources:
  Orders:
    Type: AWS::SQS::Queue

Outputs:
  OrdersUrl:
    Value:
      Ref: Orders
