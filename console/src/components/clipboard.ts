import { attempt } from "./Toasts";

export function copy(text: string, success = "Copied"): void {
  void attempt(isSecureContext ? navigator.clipboard.writeText(text) : copyByCommand(text), success);
}

/** A page that came over plain HTTP from another machine has no `navigator.clipboard`. */
function copyByCommand(text: string): Promise<void> {
  function fill(event: ClipboardEvent) {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  }
  document.addEventListener("copy", fill);
  // eslint-disable-next-line @typescript-eslint/no-deprecated
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  return isCopied ? Promise.resolve() : Promise.reject(new Error("The browser did not allow copying."));
}
