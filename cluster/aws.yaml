# An autoscaling Ray cluster on EC2: a small head, and spot workers for as long as trials wait.
# Deploy aws-stack.yaml, fill in the lines marked CHANGE, and from the root of the clone run
# `ray up cluster/aws.yaml`. See docs/clusters.md.
cluster_name: raydib
auth_mode: token  # `ray up` copies your token to every node
max_workers: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-east-1  # CHANGE, here and in ssh_proxy_command
  use_internal_ips: true
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu
  # SSH goes through Session Manager, so not even port 22 is open.
  ssh_proxy_use_node_id: true
  ssh_proxy_command: >-
    aws ssm start-session --region us-east-1 --target %h
    --document-name AWS-StartSSHSession --parameters portNumber=%p

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # runs the search itself, and no trials
    node_config:
      <<: &machine
        ImageId: resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
        # Without a group of yours, Ray makes one that opens SSH to the whole internet.
        SecurityGroupIds: [sg-00000000000000000]  # CHANGE to the stack's SecurityGroup
        MetadataOptions: {HttpTokens: required}
        BlockDeviceMappings:
          - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 150, VolumeType: gp3, Encrypted: true}}
      InstanceType: m6i.2xlarge  # its memory must hold the data
      IamInstanceProfile: {Name: raydib-head}
  # `ray up` looks up the CPUs, GPUs and GPU type of each instance type.
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {}
    node_config: &worker
      <<: *machine
      InstanceType: g6.xlarge
      IamInstanceProfile: {Name: raydib-worker}
      InstanceMarketOptions: {MarketType: spot}
  cpu:
    min_workers: 0
    max_workers: 4
    resources: {}
    node_config:
      <<: *worker
      InstanceType: m6a.4xlarge

file_mounts:
  ~/raydib/dist: dist
  ~/raydib/install.sh: cluster/install.sh

setup_commands:
  - sudo apt-get update -qq && sudo apt-get -o DPkg::Lock::Timeout=600 install -y -qq python3-venv
  - bash ~/raydib/install.sh boto3
head_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n "$(ulimit -Hn)"; ray start --head --port=6379 --disable-usage-stats
    --dashboard-host=127.0.0.1
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n "$(ulimit -Hn)"; ray start --address=$RAY_HEAD_IP:6379
