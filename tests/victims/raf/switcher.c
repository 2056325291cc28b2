/* Exports what a library that switches stacks would. */
void make_fcontext(void);

void make_fcontext(void)
{
}
