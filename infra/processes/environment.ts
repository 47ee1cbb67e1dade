export type Environment = Readonly<Record<string, string>>;

const BASICS = ["PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ", "LANG", "LANGUAGE"];

const CERTIFICATES = [
  "SSL_CERT_FILE",
  "SSL_CERT_DIR",
  "NODE_EXTRA_CA_CERTS",
  "REQUESTS_CA_BUNDLE",
  "CURL_CA_BUNDLE",
  "GIT_SSL_CAINFO",
  "PIP_CERT",
];

/** Where the programs on PATH find their own files. */
const TOOLCHAINS = ["JAVA_HOME", "GOROOT", "GOPATH", "CARGO_HOME", "RUSTUP_HOME", "PYENV_ROOT", "VIRTUAL_ENV"];

const NAMES = new Set([...BASICS, ...CERTIFICATES, ...TOOLCHAINS]);

/** Named one by one, because people carry other things past SSH in variables that start with LC_. */
const LOCALE = /^LC_(ALL|COLLATE|CTYPE|MESSAGES|MONETARY|NUMERIC|TIME)$/;
const PROXY = /^(https?|all|no)_proxy$/i;

/** An allow-list, so that a key or a loader variable stays out whatever its name. */
export function cleanEnvironment(source: NodeJS.ProcessEnv): Environment {
  const clean: Record<string, string> = {};
  for (const [name, value] of Object.entries(source)) {
    if (value !== undefined && (NAMES.has(name) || LOCALE.test(name) || PROXY.test(name))) clean[name] = value;
  }
  return clean;
}
