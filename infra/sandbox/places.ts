const list = (text: string): string[] => text.trim().split(/\s+/);

/** People's files, and the sockets of desktop sessions, key agents and container engines. */
export const PRIVATE_ON_THE_HOST = list(`
  /home /root /Users /tmp /var/tmp /run /var/run /private/var/folders /mnt/c/Users /mnt/wsl /mnt/wslg
`);

/** Without its capabilities root still owns these. */
export const PRIVATE_TO_ROOT = list(`
  /etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private /etc/kubernetes /etc/letsencrypt
  /var/backups /var/lib/docker /var/lib/kubelet /var/lib/cloud
`);

/** In one of the above, and needed all the same. */
export const SHARED_ON_THE_HOST = list(`
  /etc/resolv.conf /private/var/run/resolv.conf /home/linuxbrew /run/current-system /run/opengl-driver
`);

/** The whole home folder is hidden. These stay hidden even when the agent works in it, or a setting opens it. */
export const CREDENTIALS_IN_HOME = list(`
  .ssh .gnupg .aws .azure .kube .docker .netrc .npmrc .yarnrc.yml .pypirc .pgpass .git-credentials .gitconfig
  .vault-token .password-store .terraform.d .claude .claude.json .codex .gemini .bash_history .zsh_history
  .cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml .gradle/gradle.properties
  .config/gh .config/gcloud .config/git .config/op .local/share/keyrings Library/Keychains
`);

/** Toolchains in the home folder, with the variable that finds each from another home where it needs one. */
export const TOOLCHAINS_IN_HOME: Record<string, string | undefined> = {
  ...Object.fromEntries(
    list(`
      .fnm .local/share/fnm .local/share/pnpm Library/pnpm .bun/bin .deno/bin .cargo/bin .nix-profile .rvm .ghcup .opam
      .local/pipx/venvs .local/share/pipx/venvs .local/share/uv/python .local/share/uv/tools .jenv
      miniconda3 anaconda3 miniforge3 mambaforge sdk/go flutter
    `).map((path) => [path, undefined]),
  ),
  ".nvm": "NVM_DIR",
  ".nodenv": "NODENV_ROOT",
  ".volta": "VOLTA_HOME",
  ".pyenv": "PYENV_ROOT",
  ".rbenv": "RBENV_ROOT",
  ".rustup": "RUSTUP_HOME",
  ".asdf": "ASDF_DATA_DIR",
  ".sdkman": "SDKMAN_DIR",
  ".local/share/mise": "MISE_DATA_DIR",
};

/** What a program on the PATH needs from beside its bin folder. The rest of that folder may be somebody's project. */
export const BESIDE_BIN = list("lib lib64 libexec include pyvenv.cfg");

/** Variables that name certificates, which a command must be able to read. */
export const CERTIFICATE_VARIABLES = list(`
  NODE_EXTRA_CA_CERTS SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE GIT_SSL_CAINFO
`);

/** Variables that name a socket or a credential, wherever the user keeps it. */
export const PRIVATE_VARIABLES = list(`
  SSH_AUTH_SOCK DOCKER_HOST XDG_RUNTIME_DIR TMPDIR GNUPGHOME DOCKER_CONFIG KUBECONFIG NPM_CONFIG_USERCONFIG
  AWS_SHARED_CREDENTIALS_FILE GOOGLE_APPLICATION_CREDENTIALS
`);
