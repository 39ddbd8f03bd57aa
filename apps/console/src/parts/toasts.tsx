import { useMutationState } from '@tanstack/react-query';
import { useEffect, useState, type ReactNode } from 'react';

const SHOWN_MS = 8000;

/** An action's outcome is told here, since its row or button is often gone once it has worked. */
export function Toasts(): ReactNode {
  const last = useMutationState({
    filters: { mutationKey: ['action'] },
    select: ({ state, meta }) => ({ ...state, meta }),
  }).at(-1);
  const failure = last?.meta?.hasNoDialog ? last.error?.message : undefined;
  const text = failure ?? (last?.data as string | undefined);
  const [dismissed, setDismissed] = useState<number>();
  const at = last?.submittedAt;
  useEffect(() => {
    if (!text) return;
    const timer = setTimeout(() => setDismissed(at), SHOWN_MS);
    return () => clearTimeout(timer);
  }, [text, at]);
  return (
    <div className="toasts" role="status">
      {text && at !== dismissed && <p className={failure ? 'failure' : undefined}>{text}</p>}
    </div>
  );
}
