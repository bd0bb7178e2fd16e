// What the page shows is in its address, after the #, so that Back and Reload work.
export const current = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function linkTo(changes) {
  return `#${new URLSearchParams(Object.entries({...current(), ...changes}).filter(([, value]) => value))}`;
}

export const FIRST_PAGE = {offset: '', clusterOffset: ''};

// No part of an object's key can hold a slash.
export const nameOf = row => `${row.resource}/${row.namespace ?? ''}/${row.name}`;
export function keyOf(text) {
  const [resource, namespace, name] = text.split('/');
  return {resource, namespace, name};
}

// The key leaves the address, so that it is in no screenshot or copied link.
export function takeKey() {
  const {key} = current();
  if (!key) return;
  localStorage.setItem('key', key);
  history.replaceState(null, '', linkTo({key: ''}));
}

export async function ask(what, parameters, signal) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value !== undefined));
  const headers = {Authorization: `Bearer ${localStorage.getItem('key')}`};
  const reply = await fetch(`data/${what}?${query}`, {headers, signal}).catch(() => {
    throw new Error('kubefed dashboard has stopped. Run it again, and open the address that it prints.');
  });
  const body = await reply.json();
  if (!reply.ok) throw new Error(body.message);
  return body;
}
