# A Ray cluster of your own machines. Fill in the lines marked CHANGE, and from the root of the
# clone run `ray up cluster/ssh.yaml`. See docs/clusters.md.
cluster_name: raydib
auth_mode: token  # `ray up` copies your token to every node

provider:
  type: local
  # Addresses on a private network, over which you and the head reach each machine by SSH.
  head_ip: 10.0.0.10  # CHANGE
  worker_ips: [10.0.0.11, 10.0.0.12]  # CHANGE

auth:
  ssh_user: ubuntu  # CHANGE
  # Ray copies this key to the head, so it should open these machines and nothing else.
  ssh_private_key: ~/.ssh/raydib

file_mounts:
  ~/raydib/dist: dist
  ~/raydib/install.sh: cluster/install.sh

setup_commands:
  - bash ~/raydib/install.sh

# `ray stop` ends every Ray process of ssh_user on the machine.
head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n "$(ulimit -Hn)"; ray start --head --port=6379 --disable-usage-stats
    --dashboard-host=127.0.0.1
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n "$(ulimit -Hn)"; ray start --address=$RAY_HEAD_IP:6379
