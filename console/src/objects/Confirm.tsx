import type { ReactNode } from "react";
import { Button } from "../components/controls";
import { Dialog } from "../components/Dialog";

interface Props {
  title: string;
  /** The word on the button that goes ahead. */
  action: string;
  onConfirm: () => void;
  onClose: () => void;
  children: ReactNode;
}

/** Asks before a step that cannot be taken back. */
export function Confirm({ title, action, onConfirm, onClose, children }: Props) {
  function confirm() {
    onClose();
    onConfirm();
  }
  const actions = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button variant="danger" onClick={confirm}>
        {action}
      </Button>
    </>
  );
  return (
    <Dialog title={title} onClose={onClose} actions={actions}>
      <p>{children}</p>
    </Dialog>
  );
}
