import type { VNode } from 'preact'
import { Empty, Heading } from '../parts/basics.tsx'
import { Queue } from '../parts/queue.tsx'

export function Approvals({ id }: { id: string | undefined }): VNode {
  const empty = (
    <Empty icon="approvals" title="Nothing waits for approval">
      Calls that an <code>@approval</code> rule holds back appear here as they arrive.
    </Empty>
  )
  return (
    <>
      <Heading
        title="Approvals"
        about="The last approval judges the call again, on the state as it is then."
      />
      <Queue section="approvals" state="pending" id={id} empty={empty} />
    </>
  )
}
