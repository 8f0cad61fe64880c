// Starts `typedtensor lsp` in the user's Python, and again whenever another is chosen.
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

// `python -m` would import from the workspace first, and so run a file there that is named like a package.
const ARGUMENTS = ["-P", "-m", "typedtensor", "lsp"];

let client;
let restarting = Promise.resolve();

async function stop() {
  if (client?.isRunning()) await client.stop();
}

async function start(environments) {
  const command =
    vscode.workspace.getConfiguration("typedtensor").get("python") ||
    (await environments?.resolveEnvironment(environments.getActiveEnvironmentPath()))?.executable.uri?.fsPath ||
    "python";
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "python" }));
  client = new LanguageClient("typedtensor", "typedtensor", { command, args: ARGUMENTS }, { documentSelector });
  await client.start().catch(() => {
    vscode.window.showErrorMessage(`Install typedtensor[lsp] for ${command}, or set typedtensor.python.`);
  });
}

exports.activate = async (context) => {
  const environments = (await vscode.extensions.getExtension("ms-python.python")?.activate())?.environments;
  const again = () => start(environments);
  const restart = () => (restarting = restarting.then(stop).then(again, again));
  context.subscriptions.push(
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("typedtensor") && restart()),
  );
  if (environments) context.subscriptions.push(environments.onDidChangeActiveEnvironmentPath(restart));
  await restart();
};

exports.deactivate = stop;
